"""What every layer needs: errors, settings, safe files, seeds, progress and kernels."""
