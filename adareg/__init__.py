"""adareg"""
