"""Management: writes turns down and, off the reply's path, digests them into facts."""
