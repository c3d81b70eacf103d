#!/bin/bash
# Prints what the tables of make.sh hold, and of the large one a sample and a checksum.
set -euo pipefail
rowmill get events user000 user007 user119 --max-versions=all --quiet
rowmill scan events --max-versions=all | md5sum
rowmill get events user007 --as-of=1
rowmill log events
rowmill scan readings --max-versions=all | sed -E 's/(abc){400}/abc.../g'
rowmill scan readings --as-of=2 --columns=kwh
