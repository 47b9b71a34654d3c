"""Events: where they come from, how they are decoded, and the journal that keeps them."""
