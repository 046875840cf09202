"""What staff do on the way to a first delivery: uploads, samples, drafts and the hand-over."""
