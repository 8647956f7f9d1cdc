"""What curators do: the queue, promotion and its kin, conflicts, policy, retraction and undoing."""
