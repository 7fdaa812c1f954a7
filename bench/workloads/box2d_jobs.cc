// Box2D's jobs, as in a game server: a world is stepped and probed with rays. It trains on things
// that pour into a basin and is timed on carts and chains in hills. usage: box2d JOB...

#include <cstdio>
#include <cstring>
#include <random>
#include <vector>

#include <box2d/box2d.h>

namespace
{

class Scene : b2ContactListener, b2RayCastCallback
{
  public:
    explicit Scene(unsigned seed) : random(seed)
    {
        world.SetContactListener(this);
    }

    void basin()
    {
        ground({{30, 40}, {14, 0}, {-14, 0}, {-30, 40}});
        for (int i = 0; i < 240; i++)
            thing({between(-20, 20), between(22, 90)}, random() % 2);
        b2Body *anchor = thing({0, 6}, true);
        anchor->SetType(b2_staticBody);
        hinge(anchor, plank({0, 6}, 5), {0, 6}, 1);
    }

    void hills()
    {
        std::vector<b2Vec2> points = {{101, 60}};
        for (int x = 100; x >= -100; x -= 4)
            points.emplace_back(static_cast<float>(x), between(0, 1.5F));
        points.emplace_back(-101, 60);
        ground(points);
        for (int i = 0; i < 24; i++) {
            const b2Vec2 at(static_cast<float>(8 * i - 95), 4);
            b2Body *cart = plank(at, 1.6F);
            for (const b2Vec2 axle : {at + b2Vec2(-1.2F, -0.5F), at + b2Vec2(1.2F, -0.5F)})
                hinge(cart, thing(axle, true), axle, i % 2 ? 9 : -9);
            b2Body *link = cart;
            for (b2Vec2 end = at; end.x < at.x + 3; end.x++)
                link = hinge(link, plank(end + b2Vec2(0.5F, 1), 0.5F), end + b2Vec2(0, 1), 0);
            thing(at + b2Vec2(0, between(5, 30)), false);
        }
    }

    void play(int steps, int rays_per_step, float width)
    {
        for (int step = 0; step < steps; step++) {
            world.Step(1 / 60.0F, 6, 2);
            for (int ray = 0; ray < rays_per_step; ray++) {
                const b2Vec2 eye(between(-width, width), between(3, 20));
                world.RayCast(this, eye, eye + b2Vec2(between(-15, 15), -20));
            }
        }
        std::printf("%zu touches, %zu hits\n", touches, hits);
    }

  private:
    void BeginContact(b2Contact *) override
    {
        touches++;
    }

    float ReportFixture(b2Fixture *, const b2Vec2 &, const b2Vec2 &, float fraction) override
    {
        hits++;
        return fraction;
    }

    float between(float low, float high)
    {
        return low + (high - low) * static_cast<float>(random() % 10000) / 10000;
    }

    b2Body *body(b2BodyType type, b2Vec2 at, const b2Shape &shape)
    {
        b2BodyDef definition;
        definition.type = type;
        definition.position = at;
        b2Body *made = world.CreateBody(&definition);
        made->CreateFixture(&shape, 1)->SetFriction(0.6F);
        return made;
    }

    void ground(const std::vector<b2Vec2> &points)
    {
        b2ChainShape chain;
        chain.CreateChain(points.data(), static_cast<int>(points.size()), points[0], points.back());
        body(b2_staticBody, {0, 0}, chain);
    }

    b2Body *plank(b2Vec2 at, float half_width, float half_height = 0.2F)
    {
        b2PolygonShape box;
        box.SetAsBox(half_width, half_height);
        return body(b2_dynamicBody, at, box);
    }

    b2Body *thing(b2Vec2 at, bool is_round)
    {
        b2CircleShape circle;
        circle.m_radius = between(0.4F, 0.9F);
        return is_round ? body(b2_dynamicBody, at, circle) : plank(at, circle.m_radius, 0.6F);
    }

    b2Body *hinge(b2Body *first, b2Body *second, b2Vec2 at, float speed)
    {
        b2RevoluteJointDef joint;
        joint.Initialize(first, second, at);
        joint.enableMotor = speed != 0;
        joint.motorSpeed = speed;
        joint.maxMotorTorque = 400;
        world.CreateJoint(&joint);
        return second;
    }

    b2World world{{0, -10}};
    std::minstd_rand random;
    size_t touches = 0, hits = 0;
};

} // namespace

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        if (!std::strcmp(argv[i], "training")) {
            Scene scene(7);
            scene.basin();
            scene.play(900, 20, 20);
        } else if (!std::strcmp(argv[i], "timed")) {
            Scene scene(1234);
            scene.hills();
            scene.play(1400, 50, 100);
        } else {
            std::fprintf(stderr, "no such job: %s\n", argv[i]);
            return 1;
        }
    }
}
