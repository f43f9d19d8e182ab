"""From a suite file to a checked plan."""
