"""A store that is read from the Hugging Face Hub."""
