#!/usr/bin/env bash
# A tour of the main job on generated orders. Needs rowmill on PATH, and leaves nothing behind.
set -euo pipefail

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
export ROWMILL_HOME=$folder/rowmill-data

# show COMMENT COMMAND
show() {
    printf '\n# %s\n$ %s\n' "$1" "$2"
    eval "$2" 2>&1
}

# A Lehmer generator, so that every awk gives the same file.
awk 'function pick(n) { seed = seed * 48271 % 2147483647; return seed % n }
BEGIN {
    seed = 1
    split("BR DE IN JP NZ US", countries)
    split("example.com example.org example.net mail.example", domains)
    print "user,at,country,email,amount"
    for (order = 0; order < 500000; order++) {
        user = pick(100000)
        printf "u%d,2024-03-%02dT%02d:%02d:00Z,%s,user%d@%s,%d.%02d\n", user, 1 + pick(31),
            pick(24), pick(60), countries[1 + user % 6], user,
            domains[1 + int(sqrt(user % 16))], pick(200), pick(100)
    }
}' >orders.csv

show "Half a million orders, by about 100,000 users." \
    "head -4 orders.csv"
show "Load them: a row for each user, a version for each order." \
    "rowmill import orders.csv --table=users --key=user --timestamp=at"
show "A row's newest values." \
    "rowmill get users u42 --format=table"
show "The versions behind them." \
    "rowmill get users u42 --columns=amount --max-versions=3 --format=jsonl"
show "Derive a column." \
    "rowmill produce users --producer=regex --from=email --to=derived:domain --regex='.*@(.*)'"
show "Users by the new column." \
    "rowmill group users --max-versions=1 --by=domain --agg=count,distinct:country --format=table"
show "Every order by country." \
    "rowmill group users --max-versions=all --by=country --agg=count,sum:amount --format=table"
show "The same, straight from the file." \
    "rowmill group orders.csv --by=country --agg=count,sum:amount --format=table"
show "Each job was one commit, which --as-of can read and rollback can return to." \
    "rowmill log users --format=table"
