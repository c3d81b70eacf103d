#!/bin/bash
# Writes tables in the format of the `rowmill` on PATH, and what it reads from them, into a folder:
#
#     tests/stored/make.sh tests/stored/format-1
#
# A format that has been released keeps its folder, and tests/scripts/history/stored.test reads it.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p "$1"
target=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

# Several files, so that the ledger needs a file of its own; and columns for each kind of encoding.
mkdir events
for part in $(seq 0 11); do
  awk -v part="$part" 'BEGIN {
    print "id,at,kind,price,ratio,paid,serial,url,note"
    for (n = part * 25; n < part * 25 + 25; n++)
      printf "user%03d,%d,%s,%.2f,%.17g,%s,%d,https://example.org/items/%d/reviews,%s\n",
        n % 120, 1000000 + n * 7, (n % 3 ? "view" : "buy"), n * 0.37, 1 / (n + 3),
        (n % 2 ? "true" : "false"), n * n - 500, n * 7919, (n % 5 ? "" : "n" n)
  }' > "events/$part.csv"
done
rowmill import events --table=events --key=id --timestamp=at --quiet
rowmill produce events --producer=regex --from=url --to=item --regex='.*/(\d+)/.*' --quiet
rowmill delete events user007

rowmill shell > /dev/null <<'DDL'
CREATE TABLE readings ROW KEY FORMAT (site STRING, meter INT)
  WITH LOCALITY GROUP hot (MAXVERSIONS = 2, COMPRESSED WITH GZIP,
    FAMILY info (kwh "int", polls COUNTER,
      place {"type": "record", "name": "Place", "fields": [{"name": "floor", "type": "int"}]})),
  LOCALITY GROUP cold (COMPRESSED WITH SNAPPY, MAP TYPE FAMILY tags "string");
DDL
long=$(printf 'abc%.0s' $(seq 400))
for time in 1 2 3; do
  rowmill put readings north -1 kwh="$time" place='{"floor": 4}' "tags:t$time=$long" --timestamp="$time"
done
rowmill compact readings --quiet
rowmill increment readings south 2 polls 5 > /dev/null
rowmill delete readings north -1 tags:t2
rowmill shell --expr='ALTER TABLE readings RENAME COLUMN info:kwh AS info:energy' > /dev/null

find rowmill-data -empty -type f -delete
rm -rf "$target/tables"
cp -r rowmill-data/tables "$target"
"$here/read.sh" > "$target/answers"
