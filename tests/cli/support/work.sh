#!/bin/sh
# A step that the test steers: `sh work [NAME]` logs NAME (the step's path by default), waits while
# the file `held` lists it, and fails if the file `broken` lists it.
name=${1:-$FLOWRUN_STEP}

listed_in() {
    test -e "$1" && grep -sqxF -- "$name" "$1"
}

printf '%s\n' "$name" >>log
polls=0
while listed_in held && test "$polls" -lt 3000; do
    polls=$((polls + 1))
    sleep 0.02
done
if listed_in broken; then
    echo "$name is broken" >&2
    exit 7
fi
