# The details that a caption can claim, besides its nouns. Commas part the groups, and the words
# of a group mean the same. Model-labelled.
colours: >
  red reddish crimson scarlet, maroon burgundy, orange, yellow yellowish, green greenish emerald,
  blue bluish navy azure, turquoise teal aqua cyan, purple purplish violet lavender lilac mauve,
  pink pinkish rosy magenta fuchsia, brown brownish, beige tan khaki, black, white whitish, gray
  grey grayish greyish, gold golden, silver silvery, amber, blond blonde, multicolored
  multicoloured multi-colored multi-coloured multicolor colorful colourful, black-and-white
  monochrome
materials: >
  wooden wood timber, metal metallic steel iron aluminum aluminium chrome stainless, brass,
  bronze, copper, plastic, glass, stone granite, marble, brick bricks, concrete cement, asphalt
  tarmac, ceramic porcelain china, clay terracotta earthenware, paper, cardboard, leather suede,
  rubber, cloth fabric textile, cotton, linen, wool woolen woollen, knit knitted, silk satin,
  velvet, denim, lace lacy, fleece, canvas, wicker rattan, straw, thatched, bamboo, tiled tile
  tiles, cobblestone cobbled, foam styrofoam
patterns: >
  striped stripes stripe stripy stripey pinstriped, spotted spots spotty dotted dots polka
  polka-dot polka-dotted, speckled flecked mottled, plaid tartan checked checkered chequered
  gingham, floral flowered flowery, camouflage camouflaged camo, paisley, zigzag zigzags chevron,
  argyle, herringbone, tie-dye tie-dyed, leopard-print, embroidered, sequined sequinned, patterned
counts: >
  two 2 pair, three 3 trio, four 4 quartet, five 5, six 6, seven 7, eight 8, nine 9, ten 10,
  eleven 11, twelve 12 dozen, twenty 20, dozens, hundred hundreds, thousand thousands
poses: >
  running runs run ran sprinting sprints sprint jogging jogs jog dashing dashes galloping gallops,
  walking walks walk walked strolling strolls stroll striding strides trudging trudges, jumping
  jumps jump jumped leaping leaps leap leapt hopping hops hop bounding bounds, sleeping sleeps
  sleep asleep slept napping naps nap dozing dozes snoozing snoozes, smiling smiles smile smiled
  grinning grins grin, laughing laughs laugh laughed giggling giggles, crying cries cry weeping
  weeps sobbing sobs, frowning frowns frown scowling scowls, shouting shouts shout yelling yells
  screaming screams, yawning yawns yawn, flying flies fly flew soaring soars soar, swimming swims
  swim swam, diving dives dive, wading wades wade, eating eats eat ate munching munches nibbling
  nibbles chewing chews, grazing grazes graze, drinking drinks drink drank sipping sips sip,
  climbing climbs climb climbed scaling, crawling crawls crawl, kneeling kneels kneel knelt,
  crouching crouches crouch crouched squatting squats squat, dancing dances dance danced, singing
  sings sing sang, riding rides ride rode, throwing throws throw threw tossing tosses toss,
  catching catches catch, kicking kicks kick kicked, waving, pointing points, clapping claps clap
  applauding, hugging hugs hug embracing embraces embrace cuddling cuddles, kissing kisses kiss
  kissed, reading reads read, writing writes write, digging digs dig, chasing chases chase,
  fighting fights fight wrestling wrestles, biting bites bite, licking licks lick, barking barks,
  sniffing sniffs sniff, splashing splashes splash, swinging swings, sliding slides, falling falls
  fell tumbling tumbles, surfing surfs, skiing, skating, rowing paddling paddles
conditions: >
  stained, stain-covered, smudged, smeared, streaked, blotchy, blemished, discolored, discoloured,
  tarnished, yellowed, faded, fading, bleached, sun-bleached, washed-out, blackened, scorched,
  singed, charred, burnt, burned, sooty, dirty, dirtier, filthy, grimy, grubby, dingy, soiled,
  unwashed, dusty, muddy, mud-caked, greasy, oily, sticky, slimy, moldy, mouldy, mildewed, mossy,
  cobwebbed, littered, graffitied, vandalized, vandalised, polluted, clean, cleaned, spotless,
  pristine, immaculate, unblemished, polished, unpolished, washed, scrubbed, cracked, cracking,
  chipped, broken, shattered, smashed, splintered, split, snapped, dented, bent, buckled, warped,
  twisted, crooked, lopsided, askew, tilted, scratched, scuffed, scraped, scarred, pitted, gouged,
  damaged, wrecked, ruined, battered, crushed, squashed, flattened, trampled, toppled, overturned,
  collapsed, collapsing, crumbling, crumbled, peeling, flaking, rusty, rusted, rusting, corroded,
  corroding, eroded, weathered, weather-beaten, worn, worn-out, threadbare, frayed, fraying, torn,
  ripped, tattered, ragged, shredded, patched, shabby, dilapidated, derelict, run-down, rundown,
  ramshackle, rickety, boarded-up, potholed, leaking, leaky, punctured, deflated, clogged, jammed,
  unfinished, unpainted, intact, brand-new, creased, crumpled, wrinkled, wrinkly, rumpled,
  crinkled, ironed, unmade, tangled, knotted, matted, ruffled, unkempt, dishevelled, disheveled,
  scruffy, straggly, sagging, saggy, sags, drooping, droopy, droops, limp, cluttered, messy,
  untidy, tidy, jumbled, strewn, scattered, spilled, spilt, overflowing, crammed, packed, crowded,
  congested, overcrowded, empty, emptied, half-empty, full, vacant, unoccupied, deserted,
  abandoned, bare, barren, leafless, overgrown, weedy, patchy, mown, mowed, trimmed, uneven,
  lumpy, bumpy, wilted, wilting, withered, withering, shrivelled, shriveled, dead, dying, rotten,
  rotting, decayed, decaying, spoiled, spoilt, stale, bruised, ripe, unripe, overripe, raw,
  undercooked, overcooked, half-eaten, bitten, chewed, congealed, curdled, melted, melting,
  thawing, frozen, steaming, boiling, sizzling, bubbling, smoking, smoldering, smouldering,
  burning, blooming, budding, wet, damp, moist, soggy, sodden, soaked, soaking, drenched,
  dripping, waterlogged, flooded, submerged, dewy, slippery, dry, dried, dried-out, parched, arid,
  stagnant, murky, choppy, frothy, foamy, icy, iced, frosty, frosted, snowy, snow-covered,
  snow-capped, snowcapped, slushy, cloudy, clouded, cloudless, overcast, sunny, sunless, sunlit,
  sun-drenched, moonlit, starry, starlit, rainy, raining, drizzly, drizzling, snowing, stormy,
  windy, windswept, breezy, foggy, fogged, misty, hazy, smoggy, smoky, steamy, freezing, dark,
  darkened, darkening, dim, dimly, unlit, lit, floodlit, candlelit, shadowy, shadowed, shaded,
  shady, flickering, blurry, blurred, grainy, pixelated, overexposed, underexposed, injured,
  wounded, bleeding, bloody, bloodied, swollen, bandaged, sunburned, sunburnt, sweaty, emaciated,
  mangy, closed, shut, locked, sealed, unopened, unplugged
# Words that a tagger takes for nouns, and that claim nothing.
free: >
  tops rows pairs edges half line part neat sweet plain crisp blank round heap glides shines basks
  floats stares peers clings drives tilts hovers gathers hunches dangles performs feeds picks charm
  dense plush juicy sporty ornate slender homemade handmade miniature surface beneath sideways
  overhead outdoors indoors outdoor distance display tones detail design pictures cluster air top front side sides middle edge end back center centre view close-up closeup picture photo
  image shot group row pile piece pieces bunch set lot lots variety kind type shape size color
  colour colors colours day time way place spot area something one other others each sits sit
  stands stand lies lie rests rest looks look plays play poses pose holds hold wears wear shows
  show hangs hang waits wait has is fills covers rises stretches leans grows sitting standing
  lying resting looking playing posing holding wearing hanging next young little small large big
  long tall old
