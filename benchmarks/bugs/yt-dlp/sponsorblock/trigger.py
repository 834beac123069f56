from scene import chapters

chapters()
