"""`selffix report`: what happened in a period. It reads the store and changes nothing."""
