"""Keep the state and the skills folder from filling up."""
