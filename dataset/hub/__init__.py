"""The Hugging Face Hub: publishing there, and reading stores from there."""
