"""`python -m spheresr_lib`, which is also how torchrun starts the command."""

from spheresr_lib.cli import main

main()
