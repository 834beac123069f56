"""The programs that execute inside the sandbox. They need only the standard library."""
