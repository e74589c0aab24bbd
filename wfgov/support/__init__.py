"""What any program needs: errors, files, a cache and workers."""
