# Called by archive.yaml.
description: Copy a file to a mirror, and check the copy
inputs:
  file: {description: What to publish}
  sha256: {description: Its checksum}
env:
  COPY: out/mirror/${{ inputs.file.split('/').reverse()[0] }}
steps:
  - id: copy
    run: |
      mkdir -p out/mirror
      cp -- ${{ inputs.file }} "$COPY"
  - id: verify
    run: echo "${{ inputs.sha256 }}  $COPY" | sha256sum --check
outputs:
  path: ${{ env.COPY }}
