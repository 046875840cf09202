#!/usr/bin/env python
from portal.command import main

if __name__ == "__main__":
    main()
