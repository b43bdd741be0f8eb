# Fails the first time, on purpose: the folder that it delivers to does not exist.
#
#   flowrun run processes/report.yaml
#   mkdir out/inbox
#   flowrun restart last
description: Count the lines of the examples, and deliver the report
steps:
  - id: count
    run: |
      mkdir -p out
      wc -l ${{ process.dir }}/*.yaml > out/report.txt
  - id: deliver
    run: |
      if [ ! -d out/inbox ]; then
        echo "there is no out/inbox" >&2
        exit 1
      fi
      cp out/report.txt out/inbox/
