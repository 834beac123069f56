"""What leaves selffix as a file: a proposal as a patch for git, and an incident as a bundle."""
