from workloads.readers.slurm.cells import (
    TRES as TRES,
    has_no_nodes as has_no_nodes,
    parse_requested_memory as parse_requested_memory,
    parse_submit_line as parse_submit_line,
    parse_tres as parse_tres,
)
