"""Deploys an agent project to Vercel: the folder to upload, and the function it runs."""
