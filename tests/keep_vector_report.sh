#!/bin/sh
# Runs a compile command, and keeps GCC's vectorisation report beside the object as OBJECT.report.
# The report comes by standard output because ccache replays that, and would lose a file.
set -e
for argument; do
  if [ "$previous" = -o ]; then object=$argument; fi
  previous=$argument
done
"$@" > "$object.dump"
sed -n '/^;; Function /p; / loop vectorized /p; /t vectorize loop/p' "$object.dump" > "$object.report"
rm "$object.dump"
