# @package _global_
# Exactly what a default web project asks of one annotator, audit included.
defaults:
  - override /loop: project
