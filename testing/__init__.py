"""The harness that compares glinfer with the CPU interpreter of LiteRT."""
