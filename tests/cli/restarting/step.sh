# shellcheck shell=bash
# Sourced by each program of a process from `features.rs`. It logs PATH=ok or PATH=failed, and fails
# if the file `broken` lists the path, or if `flaky` does and the log has no failure of it yet.
has_line() {
    [[ $'\n'$(<"$1")$'\n' == *$'\n'"$2"$'\n'* ]]
}

if has_line broken "$FLOWRUN_STEP" ||
    { has_line flaky "$FLOWRUN_STEP" && ! has_line log "$FLOWRUN_STEP=failed"; }; then
    echo "$FLOWRUN_STEP=failed" >>log
    exit 7
fi
echo "$FLOWRUN_STEP=ok" >>log
echo "v=$FLOWRUN_STEP" >>"$FLOWRUN_OUTPUT"
