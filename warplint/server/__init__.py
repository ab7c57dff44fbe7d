"""The language server. It only schedules and translates: all analysis is the command line's, run in `jobs`."""
