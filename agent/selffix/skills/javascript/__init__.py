"""JavaScript and TypeScript scripts."""
