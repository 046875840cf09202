"""What staff define: connections, feeds and documents, their frozen versions, and the file that holds them."""
