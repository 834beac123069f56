from inputs import free_space

free_space(0, 0)
