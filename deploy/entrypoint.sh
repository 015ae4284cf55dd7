#!/bin/sh
# numba only reads a cache that it could also write to, and the root file system may be read-only.
set -eu
mkdir -p "$NUMBA_CACHE_DIR"
cp -R /opt/mumd/kernels/. "$NUMBA_CACHE_DIR"
exec mumd "$@"
