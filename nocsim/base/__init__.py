"""What every layer needs: errors, settings, plug-ins, seeds, progress and kernels."""
