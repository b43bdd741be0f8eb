# Counts primes in slices, one job for each. The file names no cluster, so it runs anywhere:
#
#   flowrun run primes.yaml
#   flowrun run primes.yaml --launcher nice
#   flowrun run primes.yaml --launcher 'srun --mem=100M'
name: primes
description: Count the primes below a bound, slice by slice
inputs:
  slices: {type: int, default: 10}
  size: {type: int, default: 100000, description: Numbers in a slice}
steps:
  - id: count
    for_each: ${{ range(inputs.slices) }}
    concurrency: 8
    retry: {count: 2, interval: 5s} # a node may fail
    run: |
      seq ${{ item * inputs.size }} ${{ (item + 1) * inputs.size - 1 }} |
        factor | awk 'NF == 2 { n++ } END { print "primes=" n + 0 }' >> "$FLOWRUN_OUTPUT"

  - id: total
    launcher: [] # too small to be worth a place in the queue
    stdin: ${{ steps.count.results.map(slice, int(slice.outputs.primes)) }}
    run: |
      tr -cs 0-9 '\n' |
        awk -v bound=${{ inputs.slices * inputs.size }} '{ n += $1 } END { print n + 0, "primes below", bound }'
