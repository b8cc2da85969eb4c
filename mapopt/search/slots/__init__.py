"""Variables that share out slots, as in a permutation, and have pair tables between them."""
