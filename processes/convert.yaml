# Converts text files from Latin-1 with CRLF to UTF-8 with LF, four at a time. Without a folder it
# makes samples, whose names would break a careless script.
#
#   flowrun run processes/convert.yaml
#   flowrun run processes/convert.yaml --set folder=letters
description: Convert a folder's .txt files to UTF-8
inputs:
  folder: {default: out/samples, description: Where the .txt files are}
steps:
  - id: samples
    if: inputs.folder == 'out/samples'
    for_each: [plain, two words, it's, '"quoted"', -rf, "*", $(touch oops), "line\nbreak", 日本語]
    run: |
      mkdir -p out/samples
      printf 'caf\351\r\n' > out/samples/${{ item }}.txt

  - id: convert
    for_each: ${{ glob(inputs.folder + '/*.txt') }}
    concurrency: 4
    keep_going: true # one bad file holds no other up, and a restart does only that one
    run: |
      mkdir -p out/converted
      file=${{ item }}
      iconv -f ISO-8859-1 -t UTF-8 < "$file" | tr -d '\r' > "out/converted/${file##*/}"

  - id: summary
    run: echo "${{ size(steps.convert.results) }} files are in out/converted"
