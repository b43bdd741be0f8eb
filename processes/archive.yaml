# Packs a folder, and publishes the archive through a child process that checks the copy.
#
#   flowrun run processes/archive.yaml
#   flowrun run processes/archive.yaml --set folder=src
description: Archive a folder, then publish and verify it
inputs:
  folder: {default: processes, description: What to archive}
steps:
  - id: pack
    run: |
      mkdir -p out/archive
      tar -czf out/archive/files.tar.gz -C ${{ inputs.folder }} --exclude=./out .
    creates: [out/archive/files.tar.gz] # a restart packs again if this is gone

  - id: checksum
    run: sha256sum out/archive/files.tar.gz | awk '{ print "sha256=" $1 }' >> "$FLOWRUN_OUTPUT"

  - id: publish
    call: parts/publish.yaml
    with:
      file: out/archive/files.tar.gz
      sha256: ${{ steps.checksum.outputs.sha256 }}
    retry: {count: 2, interval: 1s} # a bad copy is made again, not just checked again
outputs:
  published: ${{ steps.publish.outputs.path }}
  sha256: ${{ steps.checksum.outputs.sha256 }}
