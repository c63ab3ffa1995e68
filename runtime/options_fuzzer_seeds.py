"""Writes the first inputs of options_fuzzer into the given folder."""

import sys
from pathlib import Path

SEEDS = (
    "precision=fp16\nstorage=texture\ntune=1.5e1\nlimits=es31\ncontext=own",
    "device=0\ncache_dir=off\nquirks=a,-b\nstrict=true\nquiet=1\nwait=0\nsmall_partitions=no",
    "is_precision_loss_allowed=-1\ninference_priority1=2\ninference_preference=1\nexperimental_flags=9",
    "max_delegated_partitions=2\nserialization_dir=.\nmodel_token=x",
)

for number, seed in enumerate(SEEDS):
    Path(sys.argv[1], f"seed{number}").write_text(seed)
