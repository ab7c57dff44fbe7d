"""From text to the IR. No other layer knows LibCST."""
