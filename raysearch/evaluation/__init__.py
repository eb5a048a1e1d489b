"""From logits to scores, and from scores to measures. No torch."""
