# Drafts a notice, and publishes it once somebody approves. Nothing runs while it waits.
#
#   flowrun run processes/approval.yaml --id notice
#   flowrun signal notice approval --set by=ada
#   flowrun scheduler --once
description: Publish a notice after approval
inputs:
  text: {default: The office is closed on Friday., description: What the notice says}
steps:
  - id: draft
    run: |
      mkdir -p out/notice
      echo ${{ inputs.text }} > out/notice/draft.txt
  - id: review
    wait_for: approval
    timeout: 3d
  - id: publish
    run: |
      cp out/notice/draft.txt out/notice/published.txt
      echo "approved by ${{ has(steps.review.outputs.by) ? steps.review.outputs.by : 'somebody' }}"
