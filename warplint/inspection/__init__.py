"""What the warps of a launch do, as plain data: the core of `explain`, `report` and `repro`, and of editor hints.

    from warplint.inspection.overview import inspect_file

    for kernel in inspect_file("scale.py", sources={"scale.py": unsaved_text}):
        kernel.variables  # each with a place, and whether it is the same across the grid, a block or a warp
        for run in kernel.runs:
            run.launch  # blocks, warps, idle lanes, tail threads, shared memory, occupancy
            run.accesses  # each with a place, a lane map, and its sectors or passes

`inspect_file` gives the kernels that are defined in a file, launched from it, or call a device function in it, so
a place may be in another file. Paths are absolute. It takes `settings`, `config` and `isolated` as `check` does, and
raises `InputError` for a file that cannot be read or parsed, and `UsageError` for wrong settings. A kernel that
cannot be inspected has a `problem` and no runs. The types are in `model`, which is quick to import, and pickle.
`warplint.output.figures` puts them into words.

The other entry points are `overview.overview`, `explanation.explain`, `flow.flow_graph` and `reproduction.reproduce`.
"""
