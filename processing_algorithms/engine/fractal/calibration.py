HURSTS = (0.05, 0.95)
DECAYS = dict.fromkeys(("diamond_square", "square_midpoint", "triangle_midpoint", "random_additions", "noise"), HURSTS)
