from scene import post

post("try http://[Router-IP]/admin and see")
