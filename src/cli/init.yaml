# Run it:            flowrun run process.yaml --set name=you
# After a failure:   flowrun restart last
description: Greets someone, and tries again when a step fails.

inputs:
  name: {default: world, description: Whom to greet}

steps:
  - id: compose
    run: echo "greeting=Hello, ${{ inputs.name }}!" >> "$FLOWRUN_OUTPUT"

  - id: deliver
    run: echo ${{ steps.compose.outputs.greeting }}
    retry: {count: 3, interval: 2s}

outputs:
  greeting: ${{ steps.compose.outputs.greeting }}
