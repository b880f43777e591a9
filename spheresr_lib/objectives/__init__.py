"""What each family of models samples and minimises."""
