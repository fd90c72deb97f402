"""The `ui_output_*` folders in which AMD's decoder leaves a thread trace as JSON."""
