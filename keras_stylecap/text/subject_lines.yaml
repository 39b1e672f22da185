# Lines for a caller's own subject. Each holds for one thing or several, living or not, so the
# subject governs no verb. Model-labelled.
romantic:
  - It is easy to fall a little in love with the subject.
  - An ordinary day feels sweeter with the subject.
  - There is always room in the heart for the subject.
  - Some of the sweetest memories begin with the subject.
  - The heart has a soft spot for the subject.
  - One look at the subject, and it was love.
  - Here is to many tender moments with the subject.
  - If love letters had pictures, this one would show the subject.
  - Every day brings a new reason to adore the subject.
  - Love at first sight must have been invented for the subject.
  - Time slows down sweetly around the subject.
  - Some affections never fade, like the one for the subject.
  - The loveliest part of the day belongs to the subject.
  - A quiet kind of love grows around the subject.
humorous:
  - Please hold your applause for the subject until the end.
  - No autographs from the subject today, sorry.
  - Fame has not changed the subject one bit.
  - After much debate, the camera chose the subject.
  - We asked the subject to act natural, and here we are.
  - Today's starring role goes to the subject, by a landslide.
  - This is apparently the good side of the subject.
  - Nobody holds a pose quite like the subject.
  - All further questions should go to the subject.
  - The rest of this photo is only here to support the subject.
  - We were going to stay calm about the subject, and then we didn't.
  - Try not to stare at the subject. Too late.
  - Another flawless photo shoot for the subject, with no retakes.
  - Modesty forbids us to say how photogenic we find the subject.
