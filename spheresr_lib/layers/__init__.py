"""Network layers."""
