"""File in, upright RGB crops out. Nothing here imports Ray or torch."""
