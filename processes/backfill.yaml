# Copies rows page by page, each page giving the cursor of the next. A file stands in for the API.
# Every round is a checkpoint, so a restart goes on at the page that failed.
#
#   flowrun run processes/backfill.yaml
description: Backfill a table from a paginated source
inputs:
  rows: {type: int, default: 250, description: How many rows the source has}
  page: {type: int, default: 100, description: Rows in a page}
steps:
  - id: source
    run: |
      rm -rf out/backfill
      mkdir -p out/backfill/pages
      seq ${{ inputs.rows }} | awk '{ print $1 "," $1 * $1 }' > out/backfill/source.csv

  - id: fetch
    repeat: {until: result.outputs.next == '', max: 1000}
    retry: {count: 3, interval: 1s, backoff: 2} # for each page
    env:
      CURSOR: "${{ previous == null ? '0' : previous.outputs.next }}"
      SIZE: ${{ inputs.page }}
    # A page has a file of its own, so fetching it twice does no harm.
    run: |
      page=out/backfill/pages/$(printf %04d "$FLOWRUN_INDEX").csv
      sed -n "$((CURSOR + 1)),$((CURSOR + SIZE))p" out/backfill/source.csv > "$page"
      next=
      if [ "$(wc -l < "$page")" -eq "$SIZE" ]; then next=$((CURSOR + SIZE)); fi
      echo "next=$next" >> "$FLOWRUN_OUTPUT"

  - id: merge
    run: |
      cat out/backfill/pages/*.csv > out/backfill/table.csv
      echo "$(wc -l < out/backfill/table.csv) rows are in out/backfill/table.csv"
